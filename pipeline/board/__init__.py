"""A person against an agent."""
