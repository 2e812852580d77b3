"""The report's style sheet.

Every rule is scoped to the report. Text and background are the host's, and the other
colours are translucent or mid-tone, so the report follows a notebook's own theme.
"""

ROOT = "sknbdiag-report"
#: Red, green and blue of what is above and below its expectation.
RED, BLUE = "222,84,44", "52,136,204"
_GREY, _GREEN, _AMBER = "128,128,128", "46,160,90", "214,158,20"

_RULES = {
    "": "font:15px/1.5 system-ui,sans-serif;max-width:62rem;margin:0 auto;"
    "padding:4px 0;text-align:left;overflow-wrap:anywhere;width:100%;"
    "container:sknbdiag/inline-size",
    "*": "box-sizing:border-box",
    "h1": "font-size:1.45em;font-weight:600;line-height:1.25;margin:0 0 .5em",
    "h2": "font-size:1.2em;font-weight:600;margin:1.7em 0 .3em",
    "h3": "font-size:1em;font-weight:600;margin:1em 0 .2em",
    "p": "margin:.4em 0;padding:0;text-align:left",
    "code": "font-size:.9em;background:none;color:inherit;padding:0",
    "pre": "margin:.4em 0;padding:.7em .9em;border-radius:6px;white-space:pre-wrap;"
    f"background:rgba({_GREY},.12);color:inherit",
    "ol": "margin:.3em 0",
    "details": f"border-top:1px solid rgba({_GREY},.3);padding:.5em 0",
    "summary": "cursor:pointer;font-weight:600;display:list-item",
    "details h2": "font-size:1.05em;margin-top:1em",
    "p.nb-subject": "opacity:.8;margin:0 0 .6em",
    ".nb-note": "opacity:.8;font-size:.9em",
    ".nb-verdict": f"--tone:{_AMBER};padding:1em 1.1em;border-radius:6px;"
    "border-left:6px solid rgb(var(--tone));background:rgba(var(--tone),.11)",
    "p.nb-caution": "padding:.4em .7em;border-radius:4px;"
    f"background:rgba({_AMBER},.25)",
    ".nb-adequate": f"--tone:{_GREEN}",
    ".nb-inadequate": f"--tone:{RED}",
    ".nb-scroll": "overflow-x:auto;margin:.5em 0",
    "table": "border-collapse:collapse;table-layout:auto;width:100%;margin:0;"
    "border:0;color:inherit;font-size:.92em;font-variant-numeric:tabular-nums",
    "table thead,.nb-scroll table tbody tr": "background:none;border:0",
    "table th,table td": "padding:.35em .5em;text-align:right;max-width:none;"
    "vertical-align:middle;overflow-wrap:normal;border:0;"
    f"border-bottom:1px solid rgba({_GREY},.3)",
    "table td": "white-space:nowrap",
    "table th": "font-weight:600;white-space:normal",
    "table .nb-name": "text-align:left;white-space:normal",
    "table tbody .nb-name": "font-weight:400",
    "table:not(.nb-candidates):not(.nb-cells) tbody .nb-name": (
        "overflow-wrap:anywhere;min-width:10em"
    ),
    ".nb-scroll table tbody tr.nb-chosen": f"background:rgba({_GREEN},.15)",
    "small": "display:block;font-size:.85em;opacity:.8",
    "svg": "display:block;width:100%;max-width:none;overflow:visible",
    "svg text": "fill:currentColor;font-size:11px",
    "svg line": f"stroke:rgba({_GREY},.6)",
    "svg .nb-faint": f"stroke:rgba({_GREY},.16)",
    "svg circle": f"fill:rgba({BLUE},.45)",
    "svg .nb-marked circle": f"fill:rgba({RED},.75)",
    ".nb-lead": "display:flex;flex-wrap:wrap;align-items:center;gap:0 .8em",
    ".nb-lead small": "flex:1 0 9.5em",
    "svg.nb-interval": "height:14px;flex:99 1 5em;min-width:0",
    "svg .nb-span": f"stroke:rgb({BLUE});stroke-width:2",
    "svg.nb-interval circle": f"fill:rgb({BLUE})",
    "table .nb-bar": "width:34%",
    ".nb-bar svg": "height:20px",
    ".nb-bar line": "stroke:currentColor;stroke-width:1.5",
    ".nb-left": f"fill:rgba({_GREY},.3)",
    ".nb-better": f"fill:rgba({_GREEN},.85)",
    ".nb-worse": f"fill:rgba({RED},.85)",
    ".nb-before line": f"stroke:rgb({RED});stroke-width:1.5",
    ".nb-before circle": f"fill:rgb({RED})",
    ".nb-after line": f"stroke:rgb({BLUE});stroke-width:1.5",
    ".nb-after circle": f"fill:rgb({BLUE})",
    "figure.nb-reliability": "max-width:30em",
    ".nb-figures": "display:grid;gap:.5em 2em;"
    "grid-template-columns:repeat(auto-fill,minmax(min(100%,18em),1fr))",
    ".nb-panels": "display:flex;flex-wrap:wrap;gap:0 2em",
    ".nb-panels figure": "flex:1 1 auto;min-width:40%",
    "figure": "margin:0;min-width:0",
    ".nb-plot": "padding:6px 14px 22px 44px",
    ".nb-plot svg": "height:210px",
    ".nb-axis": "font-size:.8em;margin:0",
    ".nb-across": "text-align:right",
    "table.nb-cells": "font-size:.8em",
    "table.nb-cells td,table.nb-cells thead th": "text-align:center;padding:.3em",
    "table.nb-cells th": "font-weight:400;max-width:12em;overflow-wrap:break-word",
    "table.nb-crowded thead span": "writing-mode:vertical-rl;max-height:14em;"
    "text-align:right",
    "table.nb-crowded thead th": "vertical-align:bottom",
    "dt": "font-weight:600;margin:.6em 0 0;float:none;width:auto",
    "dd": "margin:0;float:none;width:auto",
    "dl": "margin:0;columns:24em;column-gap:2em",
    "dl div": "break-inside:avoid;display:flow-root",
}

#: In a narrow report, names and bars get lines of their own above their numbers.
_NARROW_RULES = {
    "table": "font-size:.84em",
    "table th,table td": "padding:.35em .3em",
    "table.nb-cells td,table.nb-cells thead th": "padding:.3em .15em",
    "table.nb-pairs tr": "display:grid;grid-template-columns:2fr 4fr 3fr 3fr",
    "table.nb-pairs .nb-name": "grid-column:1/-1;border:0;padding-bottom:0",
    "table.nb-ladder tr": "display:grid;grid-template-columns:1fr 2fr 1fr",
    "table.nb-ladder tr>:nth-child(-n+2)": "grid-column:1/-1;width:auto;border:0;"
    "padding-bottom:0",
    "table.nb-ladder thead tr>:nth-child(-n+2)": "display:none",
}


def _scoped(rules: dict[str, str]) -> str:
    return "\n".join(
        ",".join(f"div.{ROOT} {one}".rstrip() for one in selectors.split(","))
        + f"{{{declarations}}}"
        for selectors, declarations in rules.items()
    )


STYLE = (
    f"{_scoped(_RULES)}\n"
    f"@container sknbdiag (max-width:32em){{\n{_scoped(_NARROW_RULES)}\n}}"
)
