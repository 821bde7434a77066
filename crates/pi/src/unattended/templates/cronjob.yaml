# The claim pi-data holds the repositories and, in /data/home, pi's configuration and records.
# The secret pi-keys holds the variables that credentials come from. The node needs Landlock.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: pi-schedule
spec:
  schedule: {cron}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next call tries again, within pi's own limit on failures.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            fsGroup: 1000
          containers:
            - name: pi
              image: {image}
              command: {command}
              env:
                - name: HOME
                  value: /data/home
              envFrom:
                - secretRef:
                    name: pi-keys
              securityContext:
                allowPrivilegeEscalation: false
              volumeMounts:
                - name: data
                  mountPath: /data
          volumes:
            - name: data
              persistentVolumeClaim:
                claimName: pi-data
