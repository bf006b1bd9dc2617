"""The refiner: maps a take's latent and a written direction to a shift in an engine's latent space."""
