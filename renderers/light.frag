// Adds one light to a point of the ground.

in vec2 offset;
flat in vec3 light_place, light_strength, light_beam;
flat in int number;
out vec4 fragment;

#if SHADOWS
uniform sampler2D depths, walls;
// The corner of `walls`, and a tile's size.
uniform vec4 tiles;

bool is_wall(ivec2 tile) {
    ivec2 inside = clamp(tile, ivec2(0), textureSize(walls, 0) - 1);
    return inside == tile && texelFetch(walls, inside, 0).r > 0.0;
}

// How much of the light gets to a point. Several rays are blended, so an edge is softer the farther it is.
float seen(vec2 point) {
    int rays = textureSize(depths, 0).x;
    float turn = atan(point.y, point.x + 1e-12) / 6.2831853 * float(rays) - 0.5, far = length(point);
    float sum = 0.0, fade = far * 0.02 + 1e-9;
    for (int i = -2; i <= 3; i++) {
        float ray = floor(turn) + float(i), depth = texelFetch(depths, ivec2(int(ray) & (rays - 1), number), 0).r;
        sum += (3.0 - abs(ray - turn)) * clamp((depth - far) / fade + 0.5, 0.0, 1.0);
    }
    return sum / 9.0;
}

// A wall is as bright as the floor before its side that faces the light, or before its nearest corner.
float unshadowed() {
    vec2 light = (light_place.xy - tiles.xy) / tiles.zw, point = light + offset / tiles.zw;
    ivec2 tile = ivec2(floor(point)), towards = sign(ivec2(floor(light)) - tile);
    bool across = !is_wall(tile + ivec2(towards.x, 0)), down = !is_wall(tile + ivec2(0, towards.y));
    vec2 before = mix(point, vec2(tile) + 0.5 + 0.75 * vec2(towards), bvec2(across || !down, down || !across));
    return seen(is_wall(tile) ? (before - light) * tiles.zw : offset);
}
#endif

void main() {
    vec2 unit = offset / light_place.z;
    float width = abs(light_beam.z);
    float square = min(dot(unit, unit), 1.0), amount = (1.0 - square) * (1.0 - square) / (1.0 + square);
    if (width < 4.0) {
        float angle = acos(clamp(dot(unit, light_beam.xy) / max(length(unit), 1e-6), -1.0, 1.0));
        amount *= 1.0 - smoothstep(width - min(0.4 * width, 0.3), width, angle);
    }
#if SHADOWS
    amount *= light_beam.z < 0.0 ? 1.0 : unshadowed();
#endif
    fragment = vec4(light_strength * amount, 0.0);
}
