"""From a camera, files or a simulator to one scan per part."""
