"""The decision types. Each has an answer type, a reader of rows and a predictor, which `catalog` finds."""
