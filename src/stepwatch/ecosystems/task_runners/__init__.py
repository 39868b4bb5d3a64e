"""make, just and mise, which projects of any language start their checks with."""
