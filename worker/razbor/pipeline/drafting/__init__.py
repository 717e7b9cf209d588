"""From a history export to a task. Nothing here touches the database or a model."""
