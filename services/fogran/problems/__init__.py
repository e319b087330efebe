"""One package for each problem. docs/architecture.md says what a problem supplies."""
