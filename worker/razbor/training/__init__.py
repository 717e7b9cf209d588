"""Fine-tuning a checkpoint in Ru-Jev's format, and comparing models and wordings."""
