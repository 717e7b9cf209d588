"""Finding, pinning and copying a model's files. No model is run here."""
