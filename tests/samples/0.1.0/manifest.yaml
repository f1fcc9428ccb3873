version: 1
mode: local
mergeStrategy: override-by-name
diagnostics: true
roots:
  - id: team
    kind: local
    paths:
      agentsFiles: [team.md]
