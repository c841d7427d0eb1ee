rules:
  idiomatic:
    # Folders follow the names of the rules, and packages sit under podfit so that they can share an OPA server.
    directory-package-mismatch:
      level: ignore
