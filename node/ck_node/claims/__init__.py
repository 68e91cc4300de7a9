"""Memory that is checked against the checkout: claims with their proofs, and thoughts whose code has gone."""
