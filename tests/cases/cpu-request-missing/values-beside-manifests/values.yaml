replicas: 2
image: {tag: latest}
