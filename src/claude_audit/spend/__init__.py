"""Pure arithmetic on requests: prices, rebuilds, sources, triggers and replays."""
