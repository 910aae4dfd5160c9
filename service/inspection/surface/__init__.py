"""Fine local defects: cracks, pinholes, spots, scratches and blotches."""
