"""What all builders share, and those of SSD itself. A builder turns a framework's parameters into layers."""
