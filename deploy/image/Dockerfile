# deploy/image/build lays out the folder that this copies.
FROM scratch
COPY root/ /
WORKDIR /profiles
CMD ["pcd"]
