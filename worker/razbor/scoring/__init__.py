"""Text in, raw scores out: checkpoints, batching and the tuned encoders."""
