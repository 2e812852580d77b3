"""The two outputs of ``transform``, for use in a Pipeline.

| Module | Job |
|---|---|
| `_errors` | ``output="errors"``: each row's naive posterior and its corrections |
| `_merged` | ``output="merged"``: integer codes, with the harmful pairs joined |
"""
