"""What the surfaces have in common. The modules one level up hold the schema's part of each."""
