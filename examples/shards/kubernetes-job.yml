# An Indexed Job that splits a sweep over eight pods. When it is complete, join the parts on the
# volume with: tipover report /results/part-*.json --csv sweep.csv
apiVersion: batch/v1
kind: Job
metadata:
  name: tipover-sweep
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: sweep
          image: tipover # an image of your own that has the binary
          command: ["/bin/sh", "-c"]
          # Kubernetes counts from 0, and Tipover from 1. A doubled $ reaches the shell as one.
          args:
            - >-
              part=$$((JOB_COMPLETION_INDEX + 1));
              exec tipover sweep slow-ai --steps 40
              --vary service.orders.queue=0..2000 --vary load.detail.rate=50..600
              --shard "$part/8" --json "/results/part-$part.json"
          resources:
            requests: { cpu: "2", memory: 256Mi }
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: tipover-results } # one that many pods can write to
