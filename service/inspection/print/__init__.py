"""The one model of a product's print, which shade, surface and the part's edge are all judged against."""
