"""What several metrics need: colour spaces, local frames, normals, units."""
