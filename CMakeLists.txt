# The colcon build. The pip build (setup.py) drives this file too, for the messages.
cmake_minimum_required(VERSION 3.20)
project(neurosat_ros)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(rcl_interfaces REQUIRED)
find_package(std_msgs REQUIRED)

# The ROS wheels name include folders of the machine that built them.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
foreach(target IN LISTS imported)
  set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/AttitudeRate.msg msg/Checkpoint.msg msg/ControlSample.msg msg/ControlStatus.msg msg/Estimate.msg
  msg/Heartbeat.msg msg/PointingSample.msg msg/TrueState.msg msg/Unloading.msg msg/WheelTorque.msg
  DEPENDENCIES rcl_interfaces std_msgs)

# rosidl has claimed the Python package's name, so ament_python_install_package cannot be used. No install may name
# permissions, or --symlink-install would copy its files.
install(DIRECTORY neurosat_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/neurosat_ros
  PATTERN __pycache__ EXCLUDE PATTERN *.pyc EXCLUDE
  PATTERN msg/* EXCLUDE PATTERN *.so EXCLUDE)  # an editable install leaves old messages there
install(DIRECTORY launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config DESTINATION share/${PROJECT_NAME})
install(DIRECTORY config DESTINATION ${PYTHON_INSTALL_DIR}/neurosat_ros)  # where the presets are read from
file(GLOB programs LIST_DIRECTORIES false neurosat_ros/nodes/bin/*)
install(PROGRAMS ${programs} DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS neurosat_ros/nodes/bin/neurosat DESTINATION bin)

# `ros2` runs under the distribution's Python. Sourcing the workspace lets it see the libraries of the virtual
# environment that was active during the build.
if(DEFINED ENV{VIRTUAL_ENV})
  set(libraries "$ENV{VIRTUAL_ENV}/lib/python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}/site-packages")
  file(WRITE ${CMAKE_BINARY_DIR}/libraries.sh "export PYTHONPATH=\"\$PYTHONPATH:${libraries}\"\n")
  ament_environment_hooks(${CMAKE_BINARY_DIR}/libraries.sh)
endif()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Not from the source folder, whose neurosat_ros/ and launch/ would hide the installed ones.
  file(GLOB_RECURSE tests test/test_*.py)
  foreach(file IN LISTS tests)
    file(RELATIVE_PATH name ${CMAKE_SOURCE_DIR}/test ${file})
    string(REGEX REPLACE "test_|\\.py$" "" name ${name})
    string(REPLACE "/" "." name ${name})
    ament_add_pytest_test(${name} ${file} TIMEOUT 1500 WORKING_DIRECTORY ${CMAKE_BINARY_DIR})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 5)  # all of the file's tests were skipped
  endforeach()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
