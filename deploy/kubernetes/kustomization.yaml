apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rowtide.yaml]

# Name the image that you built from the Dockerfile and pushed.
images:
  - name: rowtide
    newName: registry.example.com/rowtide
    newTag: latest

# The generated name follows the file's content, so a change restarts the workers, one at a time.
configMapGenerator:
  - name: rowtide
    files: [worker.properties]
