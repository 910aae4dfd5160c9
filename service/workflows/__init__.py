"""Each job that a person can ask for. A workflow prints nothing and asks nothing: it is given callbacks for that."""
