"""The one task that turns any plant into an environment: follow the reference."""
