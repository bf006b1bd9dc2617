"""Word verification and alignment: misreadings, right readings in other spellings, real speech, and word times."""
