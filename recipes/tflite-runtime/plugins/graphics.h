// The names from OpenGL and Vulkan that the OpenCL delegate's interface mentions.
#ifndef WHEELFORGE_GRAPHICS_H
#define WHEELFORGE_GRAPHICS_H

#include <cstdint>

using EGLContext = void*;
using EGLDisplay = void*;
#define EGL_NO_CONTEXT nullptr
#define EGL_NO_DISPLAY nullptr

using GLenum = unsigned;
using GLuint = unsigned;
#define GL_INVALID_ENUM 0x0500
#define GL_INVALID_INDEX 0xFFFFFFFFu

using VkBuffer = void*;
using VkDeviceMemory = void*;
using VkDeviceSize = uint64_t;
using VkFormat = int;
using VkImage = void*;
using VkImageView = void*;
struct VkExtent3D {
  uint32_t width, height, depth;
};

#endif
