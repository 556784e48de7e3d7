# The pinned sources of the libraries that a system lacks, and how they are downloaded.
cmake_minimum_required(VERSION 3.25)
set(TUNEWRIGHT_SOURCES "$ENV{TUNEWRIGHT_SOURCES}" CACHE PATH
    "Where the libraries' archives are kept; one that is there already is not downloaded")
if(NOT TUNEWRIGHT_SOURCES)
  set(TUNEWRIGHT_SOURCES ${PROJECT_BINARY_DIR}/sources)
endif()

# Each pin is a file's name, its SHA-256, and the addresses that have it.
# Libraries of headers alone come from conda-forge, whose packages are small and never change.
macro(pin_headers name package sha256)
  set(${name}_pin ${package}.conda ${sha256}
      https://conda.anaconda.org/conda-forge/linux-64/${package}.conda)
endmacro()
# The others are Debian's copies. Its snapshots keep, by SHA-1, what its mirrors have dropped.
macro(pin_source name path sha256 sha1)
  get_filename_component(archive_name ${path} NAME)
  set(${name}_pin ${archive_name} ${sha256} https://deb.debian.org/debian/pool/main/${path}
      https://snapshot.debian.org/file/${sha1})
endmacro()

pin_headers(boost libboost-headers-1.91.0-ha770c72_0
            a0c091d6d98fdee01d64af4c139ca3e58e23eb1fac5bb06eda2fd10fb98b5a4f)
pin_headers(cli11 cli11-2.7.2-h54a6638_1
            0520c8c4c7746e80ec53972a363e74cfc10914e0026432b32eb2ddf19f7c7ae8)
pin_headers(eigen eigen-5.0.1-h19c2612_3
            e134dba3ad3523573d5902ff1222a4033372089ea31efa99e6adaf0aa18f904a)
pin_headers(fast_float fast_float-8.1.0-hb700be7_0
            679f35227c29f6d609b70e1bb7c6d0ddebec2e3e49e48f77d9be6fae3c8728a3)
pin_headers(fmt fmt-12.2.0-h76c4fd7_1
            022af33b6414620813d13c072251e96af68549657fa149fc41fbb4e71d99f115)
pin_headers(httplib cpp-httplib-0.43.2-h3b75817_0
            bfff60626c0998ce62722808c90d1227c17ca5e636ef338c776ee8066cd086d1)
pin_headers(json nlohmann_json-3.12.0-h54a6638_2
            8f8b554c74b032b3e63a8828fb0ecc7ae4f5c5a6bd0afcf75423d5ff79290cb0)
pin_headers(msgpack msgpack-cxx-7.0.0-hd4e3f64_2
            da82777ceb1bba47d6b078140c2588a98176652e340c024ac4ab47f5698d6381)
pin_headers(xxhash xxhash-0.8.3-hec8ed23_1
            540cf88e742b381244cbfdd2918cd5ed7523c1b0cc2945f3bb63620095c10e50)
pin_source(abseil a/abseil/abseil_20240722.0.orig.tar.gz
           df6d1f5ef540725f3851201176a60486aab332410788465c9877910bb471c34a
           747e1be77740554ac6c97518b48d6adbae1c314f)
pin_source(googletest g/googletest/googletest_1.16.0.orig.tar.gz
           2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01
           578667c35c8db30198468d65bd078f9da89e6450)
pin_source(highway h/highway/highway_1.2.0.orig.tar.gz
           7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343
           6bce191fa2b68f6c28bb331ed85317c45b989974)
pin_source(lbfgspp l/lbfgspp/lbfgspp_0.1.0.orig.tar.gz
           899685d1a934ae21d935de78d1ffb9230305023aef33562aa3450ce061be6603
           9a8b6a4eadccb2aff3f305a7b04ef270136950ee)
pin_source(protozero p/protozero/protozero_1.8.1.orig.tar.gz
           6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25
           16b51bc9028233fa2e5e4e009264a38a7b338746)
pin_source(re2 r/re2/re2_20240702.orig.tar.gz
           eb2df807c781601c14a260a507a5bb4509be1ee626024cb45acbd57cb9d4032b
           2fac73519fee82f37fa390ead18405850141953b)
pin_source(sqlite s/sqlite3/sqlite3_3.53.4.orig.tar.xz
           05366adc8ee80c6b1faa71285b49d133c2121238ca58934b077fdeb95934abd4
           de280fe9be54a8b703352cfe890b06f4db8013f2)
# For sites that reach a mirror but no snapshots: Debian 13 keeps this one. It needs tclsh.
pin_source(stable_sqlite s/sqlite3/sqlite3_3.46.1.orig.tar.xz
           d0cdd2ece271b29e7ce18095745d892517ee26d0f270065b3a25c2e9eb11639c
           0a1dee600409dded148a8595d8f8b7b7c6a3c2a9)
pin_source(yaml_cpp y/yaml-cpp/yaml-cpp_0.8.0+dfsg.orig.tar.xz
           32c85a5f36633a9005b20261b35fccb0d8ec69e9ef16c67de7d5d007944e3709
           e4da75662fe3e9e184fd76bde81d5949dcfd8e86)

# Sets `archive` to a verified file of the first pin that can be had.
function(tunewright_download)
  foreach(name IN LISTS ARGV)
    set(addresses ${${name}_pin})
    list(POP_FRONT addresses file sha256)
    set(archive ${TUNEWRIGHT_SOURCES}/${file})
    foreach(address IN LISTS addresses)
      if(NOT EXISTS ${archive})
        message(STATUS "Downloading ${address}")
        file(DOWNLOAD ${address} ${archive}.part STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 60)
        list(POP_FRONT status code reason)
        if(code EQUAL 0)
          file(RENAME ${archive}.part ${archive})
        else()
          file(REMOVE ${archive}.part)
          string(APPEND failures "  ${address}: ${reason}\n")
        endif()
      endif()
    endforeach()
    if(EXISTS ${archive})
      file(SHA256 ${archive} actual)
      if(NOT actual STREQUAL sha256)
        message(FATAL_ERROR "${archive} has the SHA-256 ${actual}, not ${sha256}. Delete it.")
      endif()
      return(PROPAGATE archive)
    endif()
  endforeach()
  list(GET ${ARGV0}_pin 0 file)
  message(FATAL_ERROR "The library ${ARGV0} is not installed, and could not be downloaded:\n"
                      "${failures}Install it, or put ${file} into a folder and name that in the "
                      "variable TUNEWRIGHT_SOURCES.")
endfunction()

# Sets `folder` to the unpacked source of a pin. Further pins stand in for it.
function(tunewright_fetch name)
  message(STATUS "Using the pinned source of ${name}")
  list(GET ${name}_pin 1 sha256)
  set(root ${PROJECT_BINARY_DIR}/libraries/${name})
  if(NOT EXISTS ${root}/${sha256}.done)
    tunewright_download(${ARGV})
    file(REMOVE_RECURSE ${root})
    file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${root}/unpacked)
    if(archive MATCHES "\\.conda$")
      file(GLOB files ${root}/unpacked/pkg-*.tar.zst)
      file(ARCHIVE_EXTRACT INPUT ${files} DESTINATION ${root}/source PATTERNS include/*)
    else()
      file(GLOB top ${root}/unpacked/*)
      file(RENAME ${top} ${root}/source)
    endif()
    file(TOUCH ${root}/${sha256}.done)
  endif()
  set(folder ${root}/source PARENT_SCOPE)
endfunction()

# `cmake -DTUNEWRIGHT_SOURCES=FOLDER -P cmake/Sources.cmake` downloads all, for a build offline.
if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "_pin$")
  list(TRANSFORM names REPLACE "_pin$" "")
  list(REMOVE_ITEM names sqlite stable_sqlite)
  foreach(name IN LISTS names)
    tunewright_download(${name})
  endforeach()
  tunewright_download(sqlite stable_sqlite)
endif()
