"""`ck-node demo`: two real daemons in a temporary folder, and a short transcript for them."""
