"""Following each vertebra from one still film to another, by its own texture."""
