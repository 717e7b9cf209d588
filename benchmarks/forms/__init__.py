"""Several questions as one form, beside separate tasks and a linear peer."""
