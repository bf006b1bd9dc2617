"""The listening room: plain ES modules and CSS, served as they are."""
