"""Pages for people. Every page stands alone: it fetches nothing."""
