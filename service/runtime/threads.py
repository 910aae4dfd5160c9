"""The environment that holds BLAS and OpenCV to one thread. It counts only if set before they are imported."""

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
