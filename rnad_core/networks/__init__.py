"""Networks: from a view to logits and a value."""
