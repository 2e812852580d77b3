"""`DependencyDiagnostics`: it checks parameters, calls the analysis and holds it."""
