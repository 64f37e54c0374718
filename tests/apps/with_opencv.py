"""Prints a digest of each of several results of OpenCV's OpenCL code."""

import hashlib

import cv2
import numpy as np

assert cv2.ocl.useOpenCL(), "OpenCV does not use the device"
pixels = np.random.default_rng(1).integers(200, size=(480, 640), dtype=np.uint8)
OPERATIONS = {
    "equalize": cv2.equalizeHist,
    "sum": cv2.sumElems,
    "transpose": cv2.transpose,
    "integral": cv2.integral,
    "clahe": cv2.createCLAHE().apply,
    "gaussian": lambda image: cv2.GaussianBlur(image, (7, 7), 1.5),
    "sobel": lambda image: cv2.Sobel(image, cv2.CV_16S, 1, 0),
    "median": lambda image: cv2.medianBlur(image, 3),
    "resize": lambda image: cv2.resize(image, (333, 222)),
    "dilate": lambda image: cv2.dilate(image, np.ones((5, 5), np.uint8)),
}

for name, operation in OPERATIONS.items():
    result = operation(cv2.UMat(pixels))
    array = result.get() if isinstance(result, cv2.UMat) else np.array(result)
    print(name, hashlib.sha256(array.tobytes()).hexdigest())
