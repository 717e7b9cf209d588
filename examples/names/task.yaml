name: writers
type: match
registry: registry.csv
review:
  min_confidence: 0.9
