"""Audio or text in, numbers or audio out. A large library is imported only by the modules that need it."""
