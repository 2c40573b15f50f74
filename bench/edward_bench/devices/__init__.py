"""The machines that a bundle can be measured on."""
