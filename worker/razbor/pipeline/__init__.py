"""The use cases. Each owns its transactions, and returns the messages that its caller should send."""
