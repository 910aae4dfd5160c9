"""The kernels that find a part's outline, with no thought for speed."""

import itertools

import cv2
import numpy as np
from scipy.ndimage import map_coordinates, maximum_filter1d

from kernels import chips, ground, polygon, radial_path, side_edges, small_copy, straight_edges
from kernels import edge_votes as votes


def colour_at(scan, places):
    """(..., 3) at x and y."""
    x, y = np.moveaxis(np.clip(places, 0, np.array(scan.shape[1::-1]) - 1.001), -1, 0)
    planes = np.broadcast_to(scan, (*scan.shape[:2], 3)).astype(float)
    return np.stack([map_coordinates(planes[..., c], [y.ravel(), x.ravel()], order=1) for c in range(3)], 1).reshape(
        *x.shape, 3
    )


def colour_along(scan, places, step):
    return np.mean([colour_at(scan, places + k * np.asarray(step)) for k in (-1, 0, 1)], axis=0)


def nearest(values, place):
    return values[np.clip(np.trunc(place + 0.5).astype(int), 0, len(values) - 1)]


def rms(colours):
    return np.sqrt((colours**2).mean(-1))


def cell_means(scan, rows, columns):
    return np.array([[np.floor(scan[np.ix_(y, x)].mean((0, 1)) + 0.5) for x in columns] for y in rows])


def unlike_ground(small, bed):
    k, small = small_copy, np.broadcast_to(small, (*small.shape[:2], 3))
    codes = np.ravel_multi_index(np.moveaxis(k.COARSE_TONE[small], 2, 0), (k.COARSE_TONES,) * 3)
    ends = np.r_[codes[: k.RING], codes[-k.RING :]]
    flanks = np.c_[codes[:, bed[0] : bed[0] + k.RING], codes[:, bed[1] + 1 - k.RING : bed[1] + 1]]
    out = np.empty(codes.shape)
    for (y, x), code in np.ndenumerate(codes):
        ring = codes.size * (np.mean(ends == code) + np.mean(flanks == code)) / 2
        own = np.clip(np.log2((np.sum(codes == code) + 2) / (k.EVEN_ODDS * ring + 1)), k.GROUND_COLOUR, 1)
        for both in small[[0, -1], x], small[y, list(bed)]:
            if (k.DIMMER * both - 1 <= small[y, x]).all() and (small[y, x] <= k.BRIGHTER * both + 1).all():
                out[y, x] = np.clip(own + k.EXPLAINED, k.SURELY_GROUND, k.GROUND_COLOUR)
                break
        else:
            out[y, x] = own
    return out


def on_line(points, angle, distance):
    apart = np.abs(np.sin(points[2] - angle))
    near = np.abs(points[0] * np.cos(angle) + points[1] * np.sin(angle) - distance) < straight_edges.ON_LINE_PX
    return near & (apart < np.sin(straight_edges.ON_LINE_RADIANS))


def strongest_lines(points, radius, count):
    points, lines, steps = points.copy(), [], straight_edges.ANGLES
    for _ in range(count):
        votes = np.zeros((steps, 2 * radius + 3))
        for x, y, angle, weight in points.T:
            for row in round(angle * steps / np.pi) + np.arange(
                -straight_edges.VOTE_REACH, straight_edges.VOTE_REACH + 1
            ):
                own = row % steps * np.pi / steps
                place = round(x * np.cos(own) + y * np.sin(own)) + radius + 1
                votes[row % steps, place - 1 : place + 2] += weight * np.array([0.5, 1, 0.5])
        row, place = np.unravel_index(votes.argmax(), votes.shape)
        lines.append((row * np.pi / steps, place - radius - 1))
        points[3, on_line(points, *lines[-1])] = 0
    return np.array(lines)


def support(points, radius, angle, distance):
    x, y, _, weights = points[:, on_line(points, angle, distance)]
    away = np.abs(y * np.cos(angle) - x * np.sin(angle) - np.arange(-radius, radius + 1)[:, None])
    along = np.where(away <= 0.5 / np.abs([np.cos(angle), np.sin(angle)]).max(), weights, 0).max(1, initial=0)
    gains = along - straight_edges.STILL_ON * along.max()
    first, stop = max(itertools.combinations(range(len(along) + 1), 2), key=lambda ends: gains[slice(*ends)].sum())
    return along, (first - 1 - radius, stop - radius)


def polygon_worth(lines, support, turns, area, cost, corner_cost):
    """Of the polygon that has all these lines as its sides."""
    normals, middle = np.column_stack([np.cos(lines[:, 0]), np.sin(lines[:, 0])]), support.shape[1] // 2
    angles = (lines[:, 3] - np.roll(lines[:, 3], 1)) % (2 * np.pi)
    if not all(((turns[:, 0] < angle) & (angle < turns[:, 1])).any() for angle in angles):
        return -np.inf
    corners = np.array([np.linalg.solve(normals[[k - 1, k]], lines[[k - 1, k], 1]) for k in range(len(lines))])
    fine = np.zeros(np.multiply(area.shape, 8), np.float32)
    cv2.fillPoly(fine, [np.rint((corners + np.array(area.shape[::-1]) / 2) * 8 - 0.5).astype(np.int32)], 1)
    worth = (cv2.resize(fine, area.shape[::-1], interpolation=cv2.INTER_AREA) * area).sum()
    for k, (cos, sin) in enumerate(normals):
        start, end = corners[[k, (k + 1) % len(lines)]] @ [-sin, cos]
        if not start + 1 <= lines[k, 2] <= end - 1:
            return -np.inf
        places = np.arange(support.shape[1]) - middle
        past = np.maximum(start - places, places - end)
        worth += support[k] @ (0.5 - past).clip(0, 1) - cost * (end - start) - corner_cost
        worth -= support[k, (past > polygon.OVERRUN[0]) & (past <= polygon.OVERRUN[1])].sum()
    return worth


def steps(scan, middles, normal, reach, ground_steps, colours):
    k = side_edges
    places = middles[:, None] + np.arange(-reach, reach + 1)[:, None] * normal

    def at(outwards):
        return colour_along(scan, places + outwards * normal, k.TAP_PX * normal[::-1] * [-1, 1])

    step, far = at(1) - at(-1), rms(at(k.FAR) - at(-k.FAR))
    near = rms(step)
    inside, outside = (
        colours[tuple(np.moveaxis(small_copy.COARSE_TONE[at(way * (k.FAR - 1)).astype(int)], 2, 0))] for way in (-1, 1)
    )
    ground = [nearest(table, places[..., axis]) for axis, table in enumerate(ground_steps)]
    left = rms(step - normal[0] * ground[0][..., :3] - normal[1] * ground[1][..., :3])
    own = np.clip(
        left - abs(normal[0]) * ground[0][..., 3] - abs(normal[1]) * ground[1][..., 3], k.GROUND_COUNTS * near, near
    )
    sharp = (np.minimum(near, far) / np.maximum(near, far).clip(1e-9) - k.SOFT) / (k.SHARP - k.SOFT)
    evidence = own**2 / (own**2 + k.NOISE_STEP**2) * (1 + own / (own + k.STRONG_STEP)) * sharp.clip(k.SOFT_COUNTS, 1)
    evidence *= k.ANY_STEP + (inside - outside).clip(0, 1)
    counts = (near >= k.FAINTEST_STEP) & (np.abs(np.arange(-reach, reach + 1)) <= reach - k.END_PX)
    return np.array(
        [
            near,
            evidence * counts,
            np.where(step.sum(2) > 0, 1, -1) * evidence * counts,
            np.log1p(own / k.STRENGTH_FROM) * counts,
        ]
    )


def trace(planes, places):
    """The best curve, with no slack, and its worth."""
    k, (count, width) = side_edges, planes.shape[1:]
    tops = (planes[1] * planes[3]).argmax(1)
    curves = [
        (np.array([middle, slope, 0.0]), 1) for slope in range(-(width // 3), width // 3 + 1) for middle in range(width)
    ]
    for spacing in count // 3, count // 5:
        for first in range(count - 2 * spacing):
            three = first + spacing * np.arange(3)
            curves.append((np.polyfit(places[three], tops[three], 2)[::-1], k.BENT_COUNTS))

    def worth(curve, share):
        at = np.floor(np.polyval(curve[::-1], places) + 0.5).astype(int)
        within = (at >= 0) & (at < width)
        evidence, signed, logarithm = planes[1:, np.arange(count)[within], at[within]].sum(1) / count
        return share * (evidence + k.SAME_WAY_COUNTS * abs(signed)) * np.exp(logarithm / 2)

    best = max(curves, key=lambda each: worth(*each))
    return best[0] - [width // 2, 0, 0], worth(*best)


def fit_curve(places, heights, curve):
    for _ in range(side_edges.FIT_ROUNDS):
        misses = np.abs(heights - np.polyval(curve[::-1], places))
        near = misses <= max(side_edges.FIT_SPREADS * np.sort(misses)[len(misses) // 2], side_edges.FIT_LEAST_PX)
        curve = np.polyfit(places[near], heights[near], len(curve) - 1)[::-1]
    return curve, np.sort(np.abs(heights - np.polyval(curve[::-1], places)))[len(places) // 2]


def tones(colours):
    return np.interp(np.clip(colours, 0, 255), np.arange(257), chips.TONE_OF)


def ground_at(ground, places):
    return [
        nearest(columns, places[..., 0]) + nearest(rows, places[..., 1]) for columns, rows in zip(*ground, strict=True)
    ]


def depth(scan, ray, ground, palette, shift, foreign):
    start, normal = ray[:2], ray[2:4]
    places, along = start - (np.arange(int(ray[4])) + 0.5)[:, None] * normal, normal[::-1] * [-1, 1]

    def from_the_face(seen):
        return np.minimum(
            *(palette[tuple(each.astype(int).clip(0, chips.TONES - 1).T)] for each in (seen, seen - shift))
        ).astype(int)

    if from_the_face(tones(colour_at(scan, start - chips.FIRST_PX * normal))) <= chips.KNOWN:
        return 0
    seen = tones(colour_along(scan, places, along))
    far = np.r_[from_the_face(seen), 0, 0]
    guesses = [colour_along(scan, start + chips.GROUND_PX * normal, along), *ground_at(ground, places)]
    from_ground = np.min([np.abs(seen - tones(guess)).max(1) for guess in guesses], axis=0)
    is_ground = [far[k] > max(chips.KNOWN, from_ground[k]) for k in range(len(seen))]
    counts = [0]
    for k in range(len(seen)):
        bare = k >= 2 and min(far[k], far[k - 1]) > foreign and far[k] > 0.75 * far[k - 2]
        counts.append(counts[-1] + (1 if is_ground[k] or bare else -(k >= 2)))
        end = int(np.argmax(counts))
        if counts[-1] <= counts[end] - chips.PATIENCE:
            if end and far[k] < chips.FADED * max(far[end - 2], far[end - 3]):
                return end
            return max((j + 1 for j in range(end) if is_ground[j] and counts[j + 1] > max(counts[: j + 1])), default=0)
    return int(np.argmax(counts))


def side_step(scan, ray, ground):
    def step(colours):
        return np.array(
            [chips.SHARP_STEP @ colours.mean(1), *(chips.PLAIN_STEP @ (colours[:, [0, 2]] - colours[:, 1:2]))]
        )

    def size(step):
        return np.abs(step).max()

    found = []
    for inwards in range(int(2 * ray[5]) + 1):
        places = ray[:2] + (chips.ACROSS_PX - inwards)[:, None] * ray[2:4]
        seen, guesses = (
            step(colour_at(scan, places)),
            [step(guess.astype(float)) for guess in ground_at(ground, places)],
        )
        left = [seen - np.clip(seen @ own / (own @ own), 0, 1.3) * own for own in guesses if size(own) > chips.OWN_STEP]
        found.append(min([seen, *left], key=size))
    return max(found, key=size)


def best_radial_path(steps, heights):
    k = radial_path
    earlier = np.array(
        [[row[: max(place + 1 - k.LAG, 0)].max(initial=2) for place in range(len(row))] for row in steps]
    )
    worth = np.log(steps + k.NOISE) - k.EARLIER * np.log(earlier + k.NOISE)
    paths = np.array(list(itertools.product(range(steps.shape[1]), repeat=len(steps))))
    totals = worth[np.arange(len(steps)), paths].sum(1) - k.STIFFNESS * (np.diff(heights[paths]) ** 2).sum(1)
    return paths[totals.argmax()]


def shared_step(one, other):
    return np.median([one, other, 0 * one], axis=0)


def widened(values):
    """The greatest of each and its two neighbours."""
    return maximum_filter1d(values, 3, axis=0)


def read_ground(scan, place):
    x, y = np.clip(place, 0, np.array(scan.shape[1::-1]) - 4).astype(int)
    rows = scan[:, x : x + 4].mean(1)
    return scan[y : y + 4].mean(0) * np.ones(3), (rows - rows[y : y + 4].mean(0)) * np.ones(3)


def common_steps(readings, rails):
    both = np.pad(readings[:, 2:] - readings[:, :-2], ((0, 0), (1, 1), (0, 0)))
    shared, either = shared_step(*both), np.abs(both).mean(2).max(0)
    at_a_rail = rails & (either > ground.RAIL_STEP)
    room = np.where(at_a_rail, ground.AT_A_RAIL * either, ground.VARIES * np.abs(shared).mean(1))
    return np.column_stack([shared, widened(room)])


def edge_votes(edges, across, along, parting, rails, bed):
    y, x = np.nonzero(edges)
    channel = np.hypot(across, along, dtype=float)[y, x].argmax(1)
    gx, gy = across[y, x, channel].astype(float), along[y, x, channel].astype(float)

    def unexplained(step, ends, at):
        shared = shared_step(*ends)
        room = votes.GROUND_VARIES * widened(np.abs(shared))[at, channel]
        return np.minimum(np.abs(step), np.maximum(np.abs(step - shared[at, channel]) - room, 0))

    own = unexplained(gx, across[[0, -1]], x) * ~rails[x], unexplained(gy, along[:, bed].swapaxes(0, 1), y)
    seen, own = (size / (size + votes.HALF_WEIGHT) for size in (np.hypot(gx, gy), np.hypot(*own)))
    worth = np.interp(parting[y, x], [0, 1], [votes.LEAST_WORTH, 1])
    angles, (down, right) = np.arctan2(gy, gx), (np.array(edges.shape) - 1) / 2
    return np.array(
        [x - right, y - down, angles + np.pi * (angles < 0), np.maximum(own, votes.GROUND_VOTE * seen) * worth]
    )


def rays_of(sides, vertices, k, start):
    side, following = sides[k], (k + 1) % len(sides)
    first, last = side.place_of(vertices[[k, following]])
    length = (last - first) * side.half_px
    from_start = (np.arange(round(length)) + 0.5) * length / round(length)
    places = first + from_start / side.half_px
    rising, falling = (
        1 / np.tan(np.arccos(side.along @ other.along) / 2) for other in (sides[k - 1], sides[following])
    )
    most = np.minimum(from_start * rising, (length - from_start) * falling)
    most = np.minimum(most, ((side.middle - vertices) @ side.normal).max() / 2) + start + 2
    ones = np.ones((len(places), 1))
    return np.column_stack([side.at(places, side.wave(places) + start), ones * side.normal, most, ones * start])


def cover(scan, ray, ground, first, count):
    places = ray[:2] + np.r_[-chips.FIRST_PX, first + np.arange(count)][:, None] * ray[2:4]
    guesses = np.array(ground_at(ground, places))
    apart = np.abs(guesses - colour_at(scan, places)).mean(2).max(0)
    least = np.maximum(chips.LEAST_COVER + chips.SHADOW * guesses.mean(2).min(0), chips.BLUR * apart[0])
    return (apart * (apart > least))[1:]
