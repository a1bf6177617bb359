# The thermal camera of the simulated copter, as ROS's calibrator would save it.
image_width: 640
image_height: 512
camera_matrix: {rows: 3, cols: 3, data: [760, 0, 319.5, 0, 760, 255.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
