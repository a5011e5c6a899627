"""Five scales of CGAL's point features, a random forest, and local smoothing. `cgal_rival` runs this file.

It takes a file of positions. For each line of JSON that holds rows and their classes, numbered from 0, it prints the
seconds taken and every point's class. The first line printed has the features' time.
"""

import json
import sys
import time

SCALES, TREES, DEPTH, SMOOTHING_NEIGHBOURS = 5, 50, 30, 12


def serve(file: str) -> None:
    from CGAL import CGAL_Classification as cgal
    from CGAL.CGAL_Point_set_3 import Point_set_3

    points = Point_set_3(file)
    clicked, found = points.add_int_map("clicked", -1), points.add_int_map("found", -1)
    started = time.perf_counter()
    generator, features = cgal.Point_set_feature_generator(points, SCALES), cgal.Feature_set()
    features.begin_parallel_additions()
    generator.generate_point_based_features(features)
    features.end_parallel_additions()
    print(json.dumps([time.perf_counter() - started, []]), flush=True)

    for rows, numbers in map(json.loads, sys.stdin):
        labels = cgal.Label_set()
        for number in range(max(numbers) + 1):
            labels.add(str(number))
        for row, number in zip(rows, numbers, strict=True):
            clicked.set(row, number)

        started = time.perf_counter()
        forest = cgal.ETHZ_Random_forest_classifier(labels, features)
        forest.train(points.range(clicked), num_trees=TREES, max_depth=DEPTH)
        graph = generator.neighborhood().k_neighbor_query(SMOOTHING_NEIGHBOURS)
        cgal.classify_with_local_smoothing(points, labels, forest, graph, found)
        print(json.dumps([time.perf_counter() - started, [found.get(row) for row in range(points.size())]]), flush=True)

        for row in rows:
            clicked.set(row, -1)


if __name__ == "__main__":
    serve(sys.argv[1])
