// Places one corner of one sprite, and picks the copy of its texture that suits its size on screen.
// _gl_programs.py puts the version and the variant's switches in front. Inputs, outputs and
// uniforms start with "_", to keep out of a material's way.

uniform mat3 _to_pixels;
uniform vec2 _viewport_size;
uniform vec2 _texel_size;
uniform float _opacity;
uniform isampler2D _numbers, _regions;

in float _x, _y, _width, _height, _anchor_x, _anchor_y;
// Flags, a byte each, of four sprites in a row.
in int _additive, _seamless;
#if MATERIAL
// Only sprites have materials, and a material needs the inputs that this saves.
const float _border = 0.0;
const int _ellipse = 0;
#else
in float _border;
in int _ellipse;
#endif
in vec4 _matrix;
// From 0 to 255.
in vec4 _color;
in int _texture;

out vec2 _texel;
#if TINTED
// Flat, also because the quick path of Mesa 22 gets an interpolated colour wrong.
flat out vec4 _tint;
#endif
#if SHARP
flat out vec2 _sharpness;
#endif
#if SHAPES
flat out vec4 _region;
flat out vec4 _extent_and_border;
flat out vec3 _shape;
#endif
#if SEAMLESS
flat out vec4 _own_region;
flat out vec4 _to_own_texel;
flat out vec2 _origin;
flat out float _is_tile;
#endif
#if MATERIAL
flat out vec4 _straight_tint;
flat out vec3 _size_and_additive;
void pass_fields();
#endif
#if PEELS
flat out float _order;
#endif

// Two separate triangles, not a strip: only then does Mesa's software rasteriser see a rectangle.
const vec2 CORNERS[6] = vec2[](vec2(0, 0), vec2(1, 0), vec2(0, 1), vec2(0, 1), vec2(1, 0), vec2(1, 1));

ivec4 entry(isampler2D table, int index) {
    int row_length = textureSize(table, 0).x;
    return texelFetch(table, ivec2(index % row_length, index / row_length), 0);
}

float flag(int four) {
    return float(((four >> ((gl_InstanceID & 3) * 8)) & 255) != 0);
}

void main() {
    vec2 corner = CORNERS[gl_VertexID];
    int image = entry(_numbers, _texture).x;
    vec4 own = vec4(entry(_regions, image * LEVELS));
    vec2 size = vec2(_width == 0.0 ? own.z : _width, _height == 0.0 ? own.w : _height);
    mat2 sides = mat2(_matrix.xz * size.x, _matrix.yw * size.y);
    mat2 seen = mat2(_to_pixels) * sides;
    vec2 on_screen = max(vec2(length(seen[0]), length(seen[1])), 1e-6);
    vec2 anchor = vec2(_anchor_x, _anchor_y);

#if SHAPES
    // How many pixels lie between opposite edges, which is less than a side's length if it is sheared.
    vec2 extent = max(abs(determinant(seen)) / on_screen.yx, 1e-6);
    bool upright = min(abs(seen[0].x), abs(seen[0].y)) + min(abs(seen[1].x), abs(seen[1].y)) < 0.01;
    // An upright rectangle keeps hard edges, so that two of them meet without a seam.
    bool hard = image != WHITE || (upright && min(extent.x, extent.y) >= 0.999);
    bool soft = !hard || flag(_ellipse) > 0.0 || _border > 0.0;
    if (soft) {
        corner += (corner * 2.0 - 1.0) * 0.75 / extent;
    }
    _extent_and_border = vec4(extent, max(_border, 0.0) * extent / abs(size));
    _shape = vec3(soft, flag(_ellipse), _border > 0.0);
#endif

    // The camera comes last, so that tiles which share a corner round it alike and leave no crack.
    vec2 position = (_to_pixels * vec3(vec2(_x, _y) + sides * (corner - anchor), 1.0)).xy;
    // y is not flipped, so the frame's first row in memory is the picture's top.
    gl_Position = vec4(position / _viewport_size * 2.0 - 1.0, 0.0, 1.0);
    if (any(isnan(position)) || any(isinf(position))) {
        gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
    }

    vec2 shrink = own.zw / on_screen;
    int level = clamp(int(log2(min(shrink.x, shrink.y)) + 0.25), 0, LEVELS - 1);
    vec4 chosen = vec4(entry(_regions, image * LEVELS + level));
#if SHAPES
    _texel = corner;
    _region = chosen;
#elif SHARP
    _texel = chosen.xy + corner * chosen.zw;
#else
    _texel = (chosen.xy + corner * chosen.zw) * _texel_size;
#endif
    vec4 color = _color / 255.0;
#if TINTED
    _tint = vec4(color.rgb, 1.0 - flag(_additive)) * color.a * _opacity;
#endif
#if SHARP
    _sharpness = max(1.0 / shrink, 1.0);
#endif
#if SEAMLESS
    mat2 undo = inverse(sides);
    _own_region = own;
    _to_own_texel = vec4(undo[0] * own.zw, undo[1] * own.zw);
    _origin = vec2(_x, _y) - sides * anchor;
    _is_tile = flag(_seamless);
#endif
#if LIT
    _take_stance(vec2(_x, _y), sides, corner, anchor, own, flag(_additive) > 0.0);
#endif
#if PEELS
    _order = float(gl_InstanceID + 1) / 2097152.0;
#endif
#if MATERIAL
    _straight_tint = color;
    _size_and_additive = vec3(own.zw, flag(_additive));
    pass_fields();
#endif
}
