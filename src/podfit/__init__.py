"""Policy checks for pods and batch tasks."""
