#!/bin/sh
# Writes the clips in this folder, with FFmpeg 5.1. OpenCV cannot encode H.264 or H.265.
# Each has 40 frames of 64×48. The nth is a grey of 5n, with a red top left corner.
set -eu
cd "$(dirname "$0")"

drawing="color=s=64x48:r=10:d=4,format=gbrp,geq=r=5*N+5:g=5*N+5:b=5*N+5,format=rgb24"
drawing="$drawing,drawbox=0:0:16:16:red:fill"
h264="-c:v libx264 -pix_fmt yuv420p -g 10 -bsf:v filter_units=remove_types=6"
h265="-c:v libx265 -g 10 -x265-params log-level=none:info=0"
mjpeg="-c:v mjpeg -pix_fmt yuvj420p"

write() { ffmpeg -v error -y "$@"; }
draw() { write -f lavfi -i "$drawing" -bitexact "$@"; }

for container in mp4 mov mkv avi; do draw $h264 h264.$container; done
draw $h265 -pix_fmt yuv420p h265.mp4
draw $h265 -pix_fmt yuv420p10le h265-10-bit.mkv
draw $mjpeg mjpeg.avi
draw $mjpeg -movflags faststart mjpeg-index-first.mov
draw $h264 -movflags frag_keyframe+empty_moov fragmented.mp4
draw $h264 -live 1 live.mkv
draw $h264 -output_ts_offset 1000 late-clock.mkv
draw $h264 -vf setsar=2 wide-pixels.mp4
for turn in 90 180 270; do
    write -i h264.mp4 -c copy -metadata:s:v rotate=$turn turned-$turn.mp4
done

# From the 21st frame on, one a second.
for container in mp4 mkv; do
    draw $h264 -vf "setpts='if(lt(N,20),N/10,N-18)/TB'" -fps_mode vfr variable-rate.$container
done
draw $mjpeg -vf "setpts=N*7200/TB" -fps_mode vfr three-days.mkv
write -f lavfi -i anullsrc=d=0.1 -bitexact sound.mp4
