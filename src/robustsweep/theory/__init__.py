"""What a claim is, and how a cube is judged against one."""
