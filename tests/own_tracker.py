"""A user's tracker, outside the package: each box takes the id of the nearest last box."""

import numpy as np


class Nearest:
    def __init__(self, reach=30):
        self.reach = reach

    def reset(self):
        self.last, self.count = {}, 500

    def update(self, frame, rows):
        now = {}
        for centre in rows.quad.mean(1):
            near = [i for i, at in self.last.items() if np.hypot(*at - centre) < self.reach]
            self.count += not near
            now[near[0] if near else self.count] = centre
            self.last.pop(near[0] if near else None, None)
        self.last = now
        return list(now)
