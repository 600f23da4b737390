"""The question at deploy time: are these bytes good enough?"""
